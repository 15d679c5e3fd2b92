# panda_insert on the nominal arm alone, to see what randomization is worth: docs/results.md.
extends: panda_insert
randomization: {field: false, widen: 0}
