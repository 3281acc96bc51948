package window

import (
	"strings"
	"testing"
	"time"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

func in(zone, schedule, duration string) api.MaintenanceWindow {
	return api.MaintenanceWindow{Schedule: schedule, Duration: duration, TimeZone: zone}
}

func TestNextOpening(t *testing.T) {
	type windows = []api.MaintenanceWindow
	const layout, open = "2006-01-02 15:04:05", "open"
	saturday, berlin := in("", "0 2 * * SAT", "2h"), in("Europe/Berlin", "30 2 * * SUN", "1h")
	for name, c := range map[string]struct {
		windows   windows
		now, want string // in UTC
	}{
		"None":                 {nil, "2026-01-06 12:00:00", open},
		"Tuesday":              {windows{saturday}, "2026-01-06 12:00:00", "2026-01-10 02:00:00"},
		"JustBefore":           {windows{saturday}, "2026-01-10 01:59:59", "2026-01-10 02:00:00"},
		"AsItOpens":            {windows{saturday}, "2026-01-10 02:00:00", open},
		"LastSecond":           {windows{saturday}, "2026-01-10 03:59:59", open},
		"AsItCloses":           {windows{saturday}, "2026-01-10 04:00:00", "2026-01-17 02:00:00"},
		"OverMidnight":         {windows{in("", "0 23 * * FRI", "3h")}, "2026-01-10 01:00:00", open},
		"EarliestOfTwo":        {windows{berlin, saturday}, "2026-01-06 12:00:00", "2026-01-10 02:00:00"},
		"SecondIsOpen":         {windows{saturday, berlin}, "2026-01-11 02:00:00", open},
		"AnotherDayThere":      {windows{in("Pacific/Auckland", "0 2 * * SAT", "2h")}, "2026-01-06 12:00:00", "2026-01-09 13:00:00"},
		"HalfHourZone":         {windows{in("Asia/Kolkata", "0 2 * * SAT", "2h")}, "2026-01-06 12:00:00", "2026-01-09 20:30:00"},
		"Winter":               {windows{berlin}, "2026-01-06 12:00:00", "2026-01-11 01:30:00"},
		"Summer":               {windows{berlin}, "2026-07-07 12:00:00", "2026-07-12 00:30:00"},
		"SkippedHourIsSkipped": {windows{berlin}, "2026-03-28 12:00:00", "2026-04-05 00:30:00"},
		"RepeatedHourOpens":    {windows{berlin}, "2026-10-24 12:00:00", "2026-10-25 00:30:00"},
		"AndOpensAgain":        {windows{berlin}, "2026-10-25 02:00:00", open},
		"DurationIsElapsed":    {windows{in("America/New_York", "0 1 * * SUN", "2h")}, "2026-03-08 07:59:00", open},
	} {
		now, _ := time.Parse(layout, c.now)
		next, err := NextOpening(c.windows, now)
		got := next.Format(layout)
		if next.IsZero() {
			got = open
		}
		if err != nil || got != c.want {
			t.Errorf("%s: got %s, %v; want %s", name, got, err, c.want)
		}
	}
}

func TestABadWindowNamesItsFieldAndNeverOpens(t *testing.T) {
	for w, field := range map[api.MaintenanceWindow]string{
		in("Mars/Olympus", "0 2 * * *", "1h"): "timeZone",
		in("Local", "0 2 * * *", "1h"):        "timeZone",
		in("", "0 2 * * *", "30s"):            "duration",
		in("", "0 2 * * *", "1d"):             "duration",
		in("", "0 0 2 * * *", "1h"):           "schedule",
		in("", "@daily", "1h"):                "schedule",
		in("", "TZ=UTC", "1h"):                "schedule",
		in("", "0 2 30 2 *", "1h"):            "schedule",
	} {
		_, asked := NextOpening([]api.MaintenanceWindow{w}, time.Unix(0, 0))
		if err := Check(w); err == nil || asked == nil || !strings.HasPrefix(err.Error(), field) {
			t.Errorf("%+v: got %v and %v, want errors about %s", w, err, asked, field)
		}
	}
}
