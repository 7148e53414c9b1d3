"""Random tables and filters, with the answers that plain Python gives."""
