"""The paper's experiments: several methods, trained with several seeds, and compared."""
