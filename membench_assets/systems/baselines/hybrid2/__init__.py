"""`hybrid2`: `hybrid` as a first hop, then further signals that a small fitted network weighs."""
