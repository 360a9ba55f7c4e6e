"""Sending runs to a Slurm cluster, through submitit."""
