"""What the compiler lowers a model to. No `.gram` file of a user imports it."""
