"""Which code and files a system rests on, and whether they have changed."""
