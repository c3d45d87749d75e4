// Package price says what resources cost a month, from Hetzner's price list.
package price

import (
	"github.com/shopspring/decimal"
)

// Cost is a monthly price before VAT. It is unknown if Hetzner gives no price for a part of it.
type Cost struct {
	amount  decimal.Decimal
	unknown bool
}

// Unknown is the cost of what has no price.
var Unknown = Cost{unknown: true}

func parse(text string) Cost {
	amount, err := decimal.NewFromString(text)
	const digits = 40 // arithmetic on 1e999999999 would not end
	if err != nil || amount.Exponent() < -digits || amount.Exponent() > digits {
		return Unknown
	}
	return Cost{amount: amount}
}

// Plus returns the sum.
func (c Cost) Plus(other Cost) Cost {
	return Cost{c.amount.Add(other.amount), c.unknown || other.unknown}
}

// Minus returns the difference.
func (c Cost) Minus(other Cost) Cost { return c.Plus(other.Times(-1)) }

// IsZero reports whether the cost is known to be nothing.
func (c Cost) IsZero() bool { return !c.unknown && c.amount.IsZero() }

// Times returns the cost of count such things.
func (c Cost) Times(count int) Cost {
	return Cost{c.amount.Mul(decimal.NewFromInt(int64(count))), c.unknown && count != 0}
}

func (c Cost) String() string {
	if c.unknown {
		return "unknown"
	}
	return c.amount.StringFixed(2)
}

// MarshalJSON writes a number in whole cents, or null.
func (c Cost) MarshalJSON() ([]byte, error) {
	if c.unknown {
		return []byte("null"), nil
	}
	return []byte(c.amount.Round(2).String()), nil
}
