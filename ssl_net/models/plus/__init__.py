"""The `plus` model, which uses its pose to look at the picture. `docs/plus.md` explains it."""
