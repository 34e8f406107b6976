//! The door to the model.
