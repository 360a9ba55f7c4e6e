"""Whether a gap is more than noise: intervals over seeds and scenes, verdicts, and the papers' claims."""
