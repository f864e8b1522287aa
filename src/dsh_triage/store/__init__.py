"""Where logs are: home, buckets, generations, lineage, locks and export ZIPs."""
