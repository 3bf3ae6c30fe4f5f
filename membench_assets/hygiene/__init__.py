"""Splits, locks, the ledger of looks, and the audit."""
