{least_ttft_stable_ms: 200} # The final's time.
