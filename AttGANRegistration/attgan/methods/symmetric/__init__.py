"""One patient at two times. Both scans move towards each other, so that neither is favoured."""
