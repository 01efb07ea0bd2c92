package ingest_test

import (
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/gpuledger/gpuledger/ingest"
	"github.com/gpuledger/gpuledger/internal/test/stacktest"
	"github.com/gpuledger/gpuledger/schema"
)

// storedAs gives the column of each tag that is stored only in another form.
var storedAs = map[string]string{
	"pid":           "process_key",
	"start_ticks":   "process_key",
	"topology_hash": "topology_key",
	"ago_ms":        "offset_ms",
}

// A column is one of a table, or a field of a composite type.
type column struct {
	name       string
	composite  string // its type, or that of its elements, if that is a composite one
	hasDefault bool   // if so, the ingester leaves it to Postgres
}

func columnsOf(s *stacktest.Stack, relation string) (columns []column) {
	rows, err := s.Admin.Query(s.Context(), `
		SELECT attname::text, coalesce(composite.typrelid::regclass::text, ''), atthasdef OR attidentity <> ''
		FROM pg_attribute
		LEFT JOIN pg_type composite ON atttypid IN (composite.oid, composite.typarray) AND composite.typtype = 'c'
		WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped
		ORDER BY attnum`, relation)
	s.Must(err)
	for rows.Next() {
		var c column
		s.Must(rows.Scan(&c.name, &c.composite, &c.hasDefault))
		columns = append(columns, c)
	}
	s.Must(rows.Err())
	return columns
}

// The ingester writes whichever columns a table and a row share, so nothing else notices a name that only one has.
func TestTagsAndColumnsMatch(t *testing.T) {
	s := stacktest.Idle(t)
	batch := schema.Batch{Wall: time.Now()}
	var markColumns []string

	for kind, tables := range ingest.KindTables() {
		record := withEveryField(ingest.EmptyRecord(kind))
		fields := schema.Columns(record)
		filled, err := ingest.FilledColumns(batch, record)
		s.Must(err)

		stored := map[string]bool{}
		for _, table := range tables {
			if table == "cache.mark" { // it stores nothing for good, and each kind fills another part of it
				markColumns = append(markColumns, filled...)
				continue
			}
			for _, c := range columnsOf(s, table) {
				if c.name == "job_totals" { // folding fills it
					continue
				}
				stored[c.name] = !c.hasDefault
				isWeighed := c.hasDefault && (table == "ledger.run" || table == "ledger.watch") // by a trigger
				if !slices.Contains(filled, c.name) && !isWeighed {
					t.Errorf("no tag, envelope value or adapter of kind %s fills %s.%s", kind, table, c.name)
				}
				if c.composite != "" {
					checkComposite(s, c.composite, reflect.TypeOf(fields[c.name]))
				}
			}
		}

		for _, tag := range slices.Sorted(maps.Keys(fields)) {
			if !stored[tag] && !stored[storedAs[tag]] {
				t.Errorf("the tag %s of kind %s has no column without a default in %v", tag, kind, tables)
			}
		}
	}

	for _, c := range columnsOf(s, "cache.mark") {
		if !c.hasDefault && !slices.Contains(markColumns, c.name) {
			t.Errorf("no kind fills cache.mark.%s", c.name)
		}
	}
}

// checkComposite compares the order too, since pgx writes a struct's fields by their positions.
func checkComposite(s *stacktest.Stack, composite string, goType reflect.Type) {
	for goType != nil && (goType.Kind() == reflect.Slice || goType.Kind() == reflect.Pointer) {
		goType = goType.Elem()
	}
	if goType == nil || goType.Kind() != reflect.Struct {
		s.Errorf("no struct fills the type %s", composite)
		return
	}

	var tags, names []string
	for _, field := range reflect.VisibleFields(goType) {
		tags = append(tags, field.Tag.Get("col"))
	}
	columns := columnsOf(s, composite)
	for _, c := range columns {
		names = append(names, c.name)
	}
	if !slices.Equal(tags, names) {
		s.Errorf("%s has the tags %v, and the type %s has the fields %v", goType, tags, composite, names)
		return
	}

	for i, c := range columns {
		if c.composite != "" {
			checkComposite(s, c.composite, goType.Field(i).Type)
		}
	}
}

// withEveryField returns a record of the same kind in which nothing is unknown, so that its row lacks no column.
func withEveryField(empty schema.Record) schema.Record {
	record := reflect.New(reflect.TypeOf(empty)).Elem()
	fill(record)
	return record.Interface().(schema.Record)
}

func fill(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(uuid.Nil.String()) // an import's id must be one, and any other text may
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Field(i).CanSet() {
				fill(v.Field(i))
			}
		}
	}
}
