"""The MDP of measuring one row cell by cell: its cases, its dynamics, and the environments of one row and of many."""
