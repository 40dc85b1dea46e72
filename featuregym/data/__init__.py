"""Tables as arrays: schema, encoding, labels, folds, bundled sets and generators."""
