/* ---- Building a base from a log ---- */
