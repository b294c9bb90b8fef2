"""All that the runtime may know of the compiler: errors, types, layouts and descriptions."""
