"""SSL-Net, as the paper describes it."""
