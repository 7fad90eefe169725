"""The lowerings of TensorFlow's operators, a family in each file. `table.all_translators` imports them all."""
