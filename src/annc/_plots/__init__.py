"""Functions of arrays and axes. Each imports matplotlib only when it is called."""
