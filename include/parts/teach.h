/* ---- Training data ---- */
