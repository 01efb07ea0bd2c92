// Package optional reads a value that may be unknown.
package optional

// OrZero returns the zero value for nil.
func OrZero[T any](value *T) (zero T) {
	if value == nil {
		return zero
	}
	return *value
}
