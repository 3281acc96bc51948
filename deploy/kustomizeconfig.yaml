# Lets an overlay's images field set the packages.
images:
  - {group: pkg.crossplane.io, version: v1, path: spec/package}
