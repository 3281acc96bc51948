// Package window says when maintenance windows are open.
package window

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // The images that we ship hold no zone files.

	"github.com/robfig/cron/v3"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

var parser = cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow)

// shortest is long enough that a slow or restarting provider does not miss a window.
const shortest = time.Minute

type window struct {
	opens    cron.Schedule
	zone     *time.Location
	duration time.Duration
}

func parse(w api.MaintenanceWindow) (window, error) {
	zone, err := time.LoadLocation(cmp.Or(w.TimeZone, "UTC"))
	if err != nil || zone == time.Local { //nolint:gosmopolitan // Refuses the provider's own zone.
		return window{}, fmt.Errorf("timeZone %q is unknown: use an IANA name such as Europe/Berlin", w.TimeZone)
	}
	duration, err := time.ParseDuration(w.Duration)
	if err != nil || duration < shortest {
		return window{}, fmt.Errorf("duration %q is not a minute or more: write it like 2h or 90m", w.Duration)
	}
	if strings.Contains(w.Schedule, "TZ=") {
		return window{}, errors.New("schedule holds a time zone: move it to timeZone")
	}
	opens, err := parser.Parse(w.Schedule)
	if err != nil {
		return window{}, fmt.Errorf(`schedule %q is not five cron fields, such as "0 2 * * SAT": %w`, w.Schedule, err)
	}
	if opens.Next(time.Unix(0, 0).UTC()).IsZero() {
		return window{}, fmt.Errorf("schedule %q never comes: choose a day that exists", w.Schedule)
	}
	return window{opens: opens, zone: zone, duration: duration}, nil
}

// Check says what is wrong with a window.
func Check(w api.MaintenanceWindow) error {
	_, err := parse(w)
	return err
}

// NextOpening returns when a change may next start, or the zero time if it may
// start now. With no windows it always may.
func NextOpening(windows []api.MaintenanceWindow, now time.Time) (time.Time, error) {
	var next time.Time
	for _, spec := range windows {
		w, err := parse(spec)
		if err != nil {
			return time.Time{}, err
		}
		opens := w.opens.Next(now.Add(-w.duration).In(w.zone))
		if opens.IsZero() {
			return time.Time{}, fmt.Errorf("schedule %q does not come in the next five years: choose another", spec.Schedule)
		}
		if !opens.After(now) {
			return time.Time{}, nil
		}
		if next.IsZero() || opens.Before(next) {
			next = opens.UTC()
		}
	}
	return next, nil
}
