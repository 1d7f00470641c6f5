package gen

import "time"

// clockSteps are the increments from which a script's clock advances.
type clockSteps []time.Duration

const ms = time.Millisecond

func (g *generator) drawClock() {
	g.clockSteps = drawChoice(g,
		clockSteps{0},
		clockSteps{0, 0, ms, ms, time.Second},
		clockSteps{0, 0, ms, -ms, 2 * ms, -2 * ms},
		clockSteps{0, ms, -ms, time.Second, 12 * time.Hour, -12 * time.Hour, 24 * time.Hour},
	)
	// Each start time is just before midnight: at a new year, a leap day, or the Unix epoch, where
	// times change sign.
	g.now = drawChoice(g, newDate(2027, 1, 1), newDate(2027, 1, 1), newDate(2028, 2, 29), newDate(1970, 1, 1), newDate(2400, 1, 1)).Add(-2 * ms)
}

func newDate(year int, month time.Month, day int) time.Time {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

func (g *generator) advanceClock() { g.now = g.now.Add(drawChoice(g, g.clockSteps...)) }

// drawTime draws a time that is usually close to the clock's.
func (g *generator) drawTime() time.Time {
	if g.drawChance(12) {
		return drawChoice(g, time.Unix(0, 0), newDate(1, 1, 1).Add(ms), newDate(10000, 1, 1).Add(-ms), newDate(1969, 7, 20),
			g.now.Add(ms-1), g.now.In(time.FixedZone("", 5*3600+45*60)))
	}
	return g.now.Add(drawChoice(g, 0, ms, -ms, 2*ms, time.Hour, -time.Hour))
}
