load_from:
  - python_module:
      module_name: membench_assets.definitions
