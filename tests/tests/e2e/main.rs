//! The real `yuctl` and `yud` against the fake server. These tests prove the wiring; edge cases
//! belong to the unit tests of each part.
