package ask

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

var (
	ago      = regexp.MustCompile(`^(?:-|last )?(\d{1,4})? ?(h|hours?|d|days?|w|weeks?|mo|months?|y|years?)(?: ago)?$`)
	yearLast = regexp.MustCompile(`^(\d\d?)([-/.])(\d\d?)[-/.](\d+)(.*)$`)
	ordinal  = regexp.MustCompile(`(\d)(st|nd|rd|th)\b`)
	month    = regexp.MustCompile(`^\d{4}-\d\d$`)
	units    = map[byte]string{'h': "hours", 'd': "days", 'w': "weeks", 'm': "months", 'y': "years"}
)

// readTime reads a date, a time or an age. Postgres knows most spellings, but would guess the order of day and month.
func readTime(ctx context.Context, db *pgx.Conn, typed string) (moment time.Time, err error) {
	unreadable := fmt.Errorf("%.60q is not a date such as 2025-01-31, 31 Jan 2025, yesterday or 7d", typed)
	text, sql := ordinal.ReplaceAllString(strings.ToLower(typed), "$1"), "SELECT $1::text::timestamptz"
	if part := ago.FindStringSubmatch(text); part != nil {
		count, _ := strconv.Atoi(part[1])
		if part[1] == "" {
			count = 1
		}
		text, sql = fmt.Sprint(count, " ", units[part[2][0]]), "SELECT now() - $1::text::interval"
	} else if part := yearLast.FindStringSubmatch(text); part != nil {
		day, _ := strconv.Atoi(part[1])
		month, _ := strconv.Atoi(part[3])
		switch {
		case len(part[4]) != 4:
			return moment, fmt.Errorf("%.60q needs a year of four digits, as in 2025-01-31", typed)
		case month > 12 && part[2] != ".":
			day, month = month, day
		case day <= 12 && day != month && part[2] != ".": // only those who put the day first write dots
			return moment, fmt.Errorf("%.60q may have the day or the month first: write %[2]s-%02[3]d-%02[4]d or %[2]s-%02[4]d-%02[3]d", typed, part[4], month, day)
		}
		text = fmt.Sprintf("%s-%02d-%02d%s", part[4], month, day, part[5])
	} else if month.MatchString(text) {
		text += "-01"
	}
	var failure *pgconn.PgError
	var scan pgx.ScanArgError // infinity is no time
	switch err = db.QueryRow(ctx, sql, text).Scan(&moment); {
	case errors.As(err, &failure) && strings.HasPrefix(failure.Code, "22"), errors.As(err, &scan), err == nil && (moment.Year() < 1970 || moment.Year() > 2200):
		return moment, unreadable
	}
	return moment.UTC(), err
}
