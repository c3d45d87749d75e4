// Package convert has the two conversions of plain values that the standard library lacks.
package convert

// Each converts a list, and keeps nil apart from an empty one.
func Each[From, To any](items []From, convert func(From) To) []To {
	if items == nil {
		return nil
	}
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// OrNil returns nil for the zero value.
func OrNil[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
