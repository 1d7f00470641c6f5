// Package row converts between records and the rows that a driver stores. A
// record type lists its fields once, in a bind function, and that function
// declares the columns, encodes a record and decodes a row.
package row

import (
	"encoding/json/jsontext"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

// Columns is the argument of a record's bind function. Each Bind method maps one
// field to the next column. The zero value is ready for use, and can be reused.
type Columns struct {
	mode      mode
	table     *driver.Table
	row       driver.Row
	nextIndex int
	since     int // the version of the columns being declared
	err       error
	fields    Fields
}

type mode int

const (
	modeDeclare mode = iota
	modeEncode
	modeDecode
)

// DeclareColumns appends to table the columns that bind lists.
func DeclareColumns[R any](table *driver.Table, bind func(*R, *Columns)) {
	bind(new(R), &Columns{mode: modeDeclare, table: table})
}

// EncodeRecord returns the row of table that stores record.
func (c *Columns) EncodeRecord[R any](table *driver.Table, record *R, bind func(*R, *Columns)) driver.Row {
	*c = Columns{mode: modeEncode, table: table, row: make(driver.Row, len(table.Columns))}
	bind(record, c)
	return c.row
}

// DecodeRow fills record, which must be zero. Its error wraps spec.ErrCorrupt.
func (c *Columns) DecodeRow[R any](table *driver.Table, row driver.Row, record *R, bind func(*R, *Columns)) error {
	*c = Columns{mode: modeDecode, table: table, row: row}
	bind(record, c)
	return c.err
}

// BeginVersion declares that the following columns were added in a format version.
// They are NULL in older rows, so they must be optional.
func (c *Columns) BeginVersion(version int) { c.since = version }

// IsDecoding reports whether the bind function is decoding a row.
func (c *Columns) IsDecoding() bool { return c.mode == modeDecode }

// ReserveColumn advances to the next column, and returns its value in the row.
func (c *Columns) ReserveColumn(name string, columnType driver.Type) *driver.Value {
	if c.mode == modeDeclare {
		c.table.Columns = append(c.table.Columns, driver.Column{Name: name, Type: columnType, Since: c.since})
		c.row = append(c.row, driver.Value{})
	}
	c.nextIndex++
	return &c.row[c.nextIndex-1]
}

// CheckDomain fails the decoding of the last bound column unless isValid.
func (c *Columns) CheckDomain(isValid bool) {
	if !isValid {
		c.setDomainError()
	}
}

// setDomainError is separate so that CheckDomain is inlined.
func (c *Columns) setDomainError() {
	if c.mode == modeDecode && c.err == nil {
		c.err = fmt.Errorf("%w: %s.%s is outside its domain", spec.ErrCorrupt, c.table.Name, c.table.Columns[c.nextIndex-1].Name)
	}
}

func (c *Columns) checkNotNull() { c.CheckDomain(!c.row[c.nextIndex-1].IsNull()) }

// BindOptionalString binds a column of a string type, which stores "" as NULL.
func (c *Columns) BindOptionalString(name string, columnType driver.Type, s *string) {
	if value := c.ReserveColumn(name, columnType); c.mode == modeDecode {
		*s = value.Str()
	} else if *s != "" {
		*value = driver.String(*s)
	}
}

func (c *Columns) BindOptionalID(name string, id *string) { c.BindOptionalString(name, driver.ID, id) }

func (c *Columns) BindID(name string, id *string) {
	c.BindOptionalID(name, id)
	c.CheckDomain(*id != "")
}

func (c *Columns) BindOptionalText(name string, s *string) {
	c.BindOptionalString(name, driver.Text, s)
}

func (c *Columns) BindText(name string, s *string) {
	if value := c.ReserveColumn(name, driver.Text); c.mode == modeDecode {
		*s = value.Str()
		c.checkNotNull()
	} else {
		*value = driver.String(*s)
	}
}

func (c *Columns) BindJSON(name string, text *spec.JSON) {
	c.BindOptionalText(name, (*string)(text))
	if c.mode == modeDecode && *text != "" {
		c.CheckDomain(utf8.ValidString(string(*text)) && jsontext.Value(*text).IsValid(JSONOptions...))
	}
}

func (c *Columns) BindEnum[E Enum](name string, e *E) {
	c.BindOptionalEnum(name, e)
	c.CheckDomain(*e != "")
}

func (c *Columns) BindOptionalEnum[E Enum](name string, e *E) {
	s := string(*e)
	c.BindOptionalID(name, &s)
	if c.mode == modeDecode {
		*e = E(s)
		c.CheckDomain(s == "" || (*e).Valid())
	}
}

func (c *Columns) BindCount[N ~int64](name string, n *N) {
	if value := c.ReserveColumn(name, driver.Int); c.mode == modeDecode {
		*n = N(value.Int())
		c.CheckDomain(!value.IsNull() && *n >= 0)
	} else {
		*value = driver.Integer(int64(*n))
	}
}

func (c *Columns) BindOptionalCount[N ~int64](name string, n **N) {
	switch value := c.ReserveColumn(name, driver.Int); {
	case c.mode == modeDecode && !value.IsNull():
		*n = new(N(value.Int()))
		c.CheckDomain(**n >= 0)
	case c.mode == modeEncode && *n != nil:
		*value = driver.Integer(int64(**n))
	}
}

func (c *Columns) BindOptionalTime(name string, t *time.Time) {
	switch value := c.ReserveColumn(name, driver.Time); {
	case c.mode == modeDecode && !value.IsNull():
		*t = NewTime(value.Int())
		c.CheckDomain(isStorableTime(value.Int()))
	case c.mode == modeEncode && !t.IsZero():
		*value = driver.Integer(t.UnixMilli())
	}
}

func (c *Columns) BindTime(name string, t *time.Time) {
	c.BindOptionalTime(name, t)
	c.checkNotNull()
}

func (c *Columns) BindBool(name string, b *bool) {
	switch value := c.ReserveColumn(name, driver.Bool); {
	case c.mode == modeDecode:
		*b = *value == driver.Integer(1)
		c.CheckDomain(*b || *value == driver.Integer(0))
	case *b:
		*value = driver.Integer(1)
	default:
		*value = driver.Integer(0)
	}
}

// BindIndexFlag binds a derived column, true or NULL, that selects the rows of a
// sparse index.
func (c *Columns) BindIndexFlag(name string, isSet bool) {
	if value := c.ReserveColumn(name, driver.Bool); c.mode == modeEncode && isSet {
		*value = driver.Integer(1)
	}
}

// BindParts binds the column that stores the fields which have no column of their
// own. It is NULL if all of them are unset.
func (c *Columns) BindParts[R any](record *R, bind func(*R, *Fields)) {
	switch value := c.ReserveColumn("parts", driver.Blob); {
	case c.mode == modeDecode && !value.IsNull():
		c.fields = Fields{isDecoding: true}
		c.fields.decodeMessage(value.Str(), record, bind)
		c.CheckDomain(!c.fields.isCorrupt)
	case c.mode == modeEncode:
		if bind(record, &c.fields); len(c.fields.output) > 0 {
			*value = driver.String(string(c.fields.output))
		}
	}
}
