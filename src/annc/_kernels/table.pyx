"""The extension for tables. It is built for the baseline instruction set only."""

include "tabular/root.pyx"
