seed: 42
bootstrap_samples: 1000
significance_level: 0.05
exclude_outliers: false
output_format: pdf
