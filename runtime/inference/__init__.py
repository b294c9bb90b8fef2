"""Methods, search, and what is estimated from them."""
