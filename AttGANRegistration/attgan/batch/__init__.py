"""Many pairs at once: what is to be done, the processes that do it, and the tables of the whole cohort."""
