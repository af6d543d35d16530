"""Legacy: code that only models of format versions 1 and 2 need. No fit creates these objects."""
