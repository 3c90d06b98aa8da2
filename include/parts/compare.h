/* ---- Comparing answers ---- */
