package change

// Inputs names every field of a revision, in the order of its digest.
func Inputs() []string {
	var names []string
	for _, f := range inputs {
		names = append(names, f.shownAs())
	}
	return names
}

// Packed returns a fingerprint in the packed form.
func Packed(fingerprint string) string {
	s := parse(fingerprint)
	if s.version == "" {
		return s.packed()
	}
	return s.packed() + "@" + s.version
}
