"""From YAML to pipelines."""
