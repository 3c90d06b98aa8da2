/* ---- Training an adapter ---- */
