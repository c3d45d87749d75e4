namePrefix: built-
resources: [config.yaml]
