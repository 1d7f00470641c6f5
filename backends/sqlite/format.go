package sqlite

import (
	"cmp"
	"fmt"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

// formatTable stores the format version, since user_version belongs to the application.
const formatTable = namePrefix + "format"

// databaseContents describes what a database contains.
type databaseContents struct {
	version        int // 0 if there is no store
	hasOtherTables bool
}

// readContents returns an error if the database cannot be opened with schema. It
// must run in a transaction, and does not write.
func readContents(c *conn, schema driver.Schema) (contents databaseContents, err error) {
	otherCount, err := queryScalar[int64](c, `SELECT count(*) FROM sqlite_schema
		WHERE type = 'table' AND name NOT GLOB '`+namePrefix+`*' AND name NOT GLOB 'sqlite_*'`)
	if err != nil {
		return contents, err
	}
	contents.hasOtherTables = otherCount > 0

	// Any other encoding would reorder IDs and alter text that is not valid Unicode.
	if encoding, err := queryScalar[string](c, "PRAGMA encoding"); err != nil {
		return contents, err
	} else if encoding != "UTF-8" {
		return contents, fmt.Errorf("%w: the database's encoding is %s, expected UTF-8", spec.ErrFormat, encoding)
	}
	formatTableCount, err := queryScalar[int64](c, "SELECT count(*) FROM sqlite_schema WHERE name = '"+formatTable+"'")
	if err != nil || formatTableCount == 0 {
		return contents, err
	}
	version, err := queryScalar[int64](c, "SELECT version FROM "+formatTable)
	if err != nil {
		return contents, err
	}
	contents.version = int(version)
	return contents, schema.CheckVersion(contents.version)
}

// upgradeSchema adds what the store lacks, and must run in a write transaction. A
// new store is upgraded from version 0, so that it has the same definitions.
func upgradeSchema(c *conn, schema driver.Schema) error {
	contents, err := readContents(c, schema)
	if err != nil || contents.version == schema.Version { // another handle has upgraded it
		return err
	}
	if contents.version > 0 {
		schema.ReportProgress(driver.StepSchema, 0)
		err = c.execSQL(fmt.Sprintf("UPDATE %s SET version = %d", formatTable, schema.Version))
	} else if err = c.execSQL("CREATE TABLE " + formatTable + " (version INT NOT NULL) STRICT"); err == nil {
		err = c.execSQL(fmt.Sprintf("INSERT INTO %s VALUES (%d)", formatTable, schema.Version))
	}
	for i := 0; i < len(schema.Tables) && err == nil; i++ {
		err = upgradeTable(c, schema, schema.Tables[i], contents.version)
	}
	return err
}

func upgradeTable(c *conn, schema driver.Schema, table *driver.Table, storedVersion int) (err error) {
	isNewTable := storedVersion == 0 || table.Since > storedVersion
	switch {
	case len(table.Columns) > maxColumns:
		return fmt.Errorf("sqlite: table %s has %d columns, and the maximum is %d", table.Name, len(table.Columns), maxColumns)
	case isNewTable:
		err = c.execSQL(renderCreateTable(table, schema.Version))
	case table.Columns[len(table.Columns)-1].Since > storedVersion:
		err = addColumns(c, table, storedVersion, schema.Version)
	}
	for _, index := range table.Indexes[1:] {
		if err == nil && (isNewTable || index.Since > storedVersion) {
			if !isNewTable {
				schema.ReportProgress("index "+table.Name+"."+index.Name, 0)
			}
			err = c.execSQL(renderCreateIndex(index))
		}
	}
	return err
}

// addColumns replaces the table's definition in sqlite_schema, by the procedure in
// https://sqlite.org/lang_altertable.html#otheralter, because ALTER TABLE ADD COLUMN
// scans a STRICT table. It uses ALTER TABLE only if the connection is in defensive
// mode, or if the stored definition is not the one that this package wrote.
func addColumns(c *conn, table *driver.Table, storedVersion, version int) (err error) {
	previous, err := c.overrideSettings([]setting{{"writable_schema", 1}})
	defer func() { err = cmp.Or(err, c.runWithoutCancel(func() error { return c.applySettings(previous...) })) }()
	if err != nil {
		return err
	}
	where := fmt.Sprintf("WHERE name = '%s' AND sql = '%s'", getTableName(table), renderCreateTable(table, storedVersion))
	isReplaceable, err := queryScalar[int64](c, "SELECT count(*) FROM sqlite_schema, pragma_writable_schema "+where+" AND writable_schema")
	if err != nil || isReplaceable == 0 {
		for _, column := range table.Columns {
			if err == nil && column.Since > storedVersion {
				err = c.execSQL("ALTER TABLE " + getTableName(table) + " ADD COLUMN " + renderColumn(column))
			}
		}
		return err
	}
	if err := c.execSQL(fmt.Sprintf("UPDATE sqlite_schema SET sql = '%s' %s", renderCreateTable(table, version), where)); err != nil {
		return err
	}
	// A new schema_version makes every connection read the definitions again.
	schemaVersion, err := queryScalar[int64](c, "PRAGMA schema_version")
	if err != nil {
		return err
	}
	return c.applySettings(setting{"schema_version", schemaVersion + 1})
}
