package typed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/gpuledger/gpuledger/internal/daemon/pgerror"
)

var (
	ago = regexp.MustCompile(
		`^(?:-|last )?(\d{1,4})? ?(h|hours?|d|days?|w|weeks?|mo|months?|y|years?)(?: ago)?$`)
	yearLast     = regexp.MustCompile(`^(\d\d?)([-/.])(\d\d?)[-/.](\d+)(.*)$`)
	ordinal      = regexp.MustCompile(`(\d)(st|nd|rd|th)\b`)
	yearAndMonth = regexp.MustCompile(`^\d{4}-\d\d$`)
	monthAndYear = regexp.MustCompile(`^([a-z]{3,9})[-/, ]+(\d{4})$`)
	units        = map[byte]string{'h': "hours", 'd': "days", 'w': "weeks", 'm': "months", 'y': "years"}
)

// A mistake is in what was typed, and not in the database.
type mistake struct{ error }

func mistakef(format string, args ...any) error { return mistake{fmt.Errorf(format, args...)} }

// IsMistake tells whether Time could not read what was typed.
func IsMistake(err error) bool {
	_, isMistake := errors.AsType[mistake](err)
	return isMistake
}

// Time reads a date, a time or an age. The connection's time zone must be UTC.
func Time(ctx context.Context, db *pgx.Conn, typed string) (time.Time, error) {
	sql, text, err := timeQuery(typed)
	if err != nil {
		return time.Time{}, err
	}

	var moment time.Time
	err = db.QueryRow(ctx, sql, text).Scan(&moment)
	if isBadTime(err) || err == nil && (moment.Year() < 1970 || moment.Year() > 2200) {
		return time.Time{}, mistakef("%.60q is not a date such as 2025-01-31, 31 Jan 2025, yesterday or 7d", typed)
	}
	return moment.UTC(), err
}

// isBadTime is true if Postgres could not read the text, or read it as infinity, which pgx cannot scan.
func isBadTime(err error) bool {
	_, isInfinite := errors.AsType[pgx.ScanArgError](err)
	return isInfinite || pgerror.IsBadData(err)
}

// timeQuery returns the query that reads what was typed, and its argument. Postgres knows most spellings.
func timeQuery(typed string) (sql, text string, err error) {
	text = ordinal.ReplaceAllString(strings.ToLower(typed), "$1")
	if part := ago.FindStringSubmatch(text); part != nil {
		count, unit := cmp.Or(part[1], "1"), units[part[2][0]]
		return "SELECT now() - $1::text::interval", count + " " + unit, nil
	}

	if part := yearLast.FindStringSubmatch(text); part != nil {
		text, err = putYearFirst(typed, part)
	} else if yearAndMonth.MatchString(text) {
		text += "-01"
	} else {
		text = monthAndYear.ReplaceAllString(text, "1 $1 $2")
	}
	return "SELECT $1::text::timestamptz", text, err
}

// putYearFirst rewrites a match of yearLast, since Postgres would guess the order of its day and month.
func putYearFirst(typed string, part []string) (string, error) {
	day, _ := strconv.Atoi(part[1])
	month, _ := strconv.Atoi(part[3])
	year, timeOfDay := part[4], part[5]
	dotted := part[2] == "." // only those who put the day first write dots
	date := func(month, day int) string { return fmt.Sprintf("%s-%02d-%02d", year, month, day) }

	switch {
	case len(year) != 4:
		return "", mistakef("%.60q needs a year of four digits, as in 2025-01-31", typed)
	case !dotted && month > 12:
		day, month = month, day
	case !dotted && day <= 12 && day != month:
		return "", mistakef("%.60q may have the day or the month first: write %s or %s",
			typed, date(month, day), date(day, month))
	}
	return date(month, day) + timeOfDay, nil
}
