{cer: 100, least_ttft_stable_ms: 200}
