"""Files of arrays with no graph: the npz and npy of NumPy, and the npz and HDF5 of TensorLayer."""
