package plan

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

// mostGPUs is more than any host has. It bounds what a false record can cost.
const mostGPUs = 1024

// These are the rows of the files in sql/.
type (
	cardsRow struct {
		Host, Model string
		Parts, GPUs int
		Since       time.Time
		Until       *time.Time
	}
	offerRow struct {
		Host, Model, State string
		GPUs               *int
		Since              time.Time
		Partitions         []string
	}
	workRow struct {
		Host       string
		FirstAt    time.Time
		Seconds    int64
		Partitions []string
	}
	undescribedRow struct {
		Host, Model string
		GPUs        int
	}
)

// A machine is what the three witnesses say of one host. Its cards and offers are in the order of time.
type machine struct {
	cards  []cardsRow
	offers []offerRow
	work   workRow
}

func (r *record) loadFleet() error {
	models, modelsErr := readAll[model](r, "models", nil)
	r.models = map[string]model{}
	for _, m := range models {
		r.models[m.Model] = m
	}

	machines, machinesErr := r.loadMachines()
	if err := errors.Join(modelsErr, machinesErr); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(machines)) {
		r.hosts = append(r.hosts, machines[name].hosts(name, r.since, r.until)...)
	}
	if len(r.hosts) == 0 {
		return refuse("no host of %s is known in the period: run collectors or `gpuledger watch`, "+
			"or import the output of sacct with its field NodeList", r.cluster)
	}
	return nil
}

func (r *record) loadMachines() (map[string]*machine, error) {
	cards, cardsErr := readAll[cardsRow](r, "cards", nil)
	offers, offersErr := readAll[offerRow](r, "offers", nil)
	work, workErr := readAll[workRow](r, "work", nil)
	if err := errors.Join(cardsErr, offersErr, workErr); err != nil {
		return nil, err
	}

	machines := map[string]*machine{}
	named := func(name string) *machine {
		if machines[name] == nil {
			machines[name] = &machine{}
		}
		return machines[name]
	}
	for _, row := range cards {
		named(row.Host).cards = append(named(row.Host).cards, row)
	}
	for _, row := range offers {
		named(row.Host).offers = append(named(row.Host).offers, row)
	}
	for _, row := range work {
		named(row.Host).work = row
	}

	var undescribed []string
	for name, m := range machines {
		if m.cards == nil {
			m.cards = m.cardsByOffers()
		}
		if m.cards == nil && m.work.Host != "" {
			undescribed = append(undescribed, name)
		}
	}
	if undescribed == nil {
		return machines, nil
	}

	guesses, err := readAll[undescribedRow](r, "undescribed",
		pgx.NamedArgs{"hosts": undescribed, "most_gpus": mostGPUs})
	for _, guess := range guesses {
		m := machines[guess.Host]
		m.cards = []cardsRow{{Model: guess.Model, Parts: 1, GPUs: guess.GPUs, Since: m.work.FirstAt}}
	}
	r.undescribedHosts = len(guesses)
	return machines, err
}

// cardsByOffers takes a host with no collector to have the most that was ever offered there.
func (m *machine) cardsByOffers() []cardsRow {
	most := cardsRow{Parts: 1}
	for _, offer := range m.offers {
		if offer.GPUs != nil && *offer.GPUs > most.GPUs {
			most.Model, most.GPUs, most.Since = offer.Model, min(*offer.GPUs, mostGPUs), m.offers[0].Since
		}
	}
	if most.GPUs == 0 {
		return nil
	}
	return []cardsRow{most}
}

// hosts gives one host for each kind of GPU that the machine had in a period.
func (m *machine) hosts(name string, since, until int64) (hosts []*host) {
	partitions := slices.Clone(m.work.Partitions)
	if len(m.offers) > 0 {
		partitions = append(partitions, m.offers[len(m.offers)-1].Partitions...)
	}
	slices.Sort(partitions)
	partitions = slices.Compact(partitions)

	moments := m.moments(since, until)
	for _, cards := range m.cards {
		k := kind{cards.Model, cards.Parts}
		if slices.ContainsFunc(hosts, func(h *host) bool { return h.kind == k }) {
			continue
		}

		h := &host{name: name, kind: k, partitions: partitions, worked: m.work.Seconds}
		var last step
		for _, at := range moments {
			if s := m.stepAt(k, at); s.gpus != last.gpus || s.offered != last.offered {
				h.steps, last = append(h.steps, s), s
			}
		}
		if h.steps != nil {
			hosts = append(hosts, h)
		}
	}
	return hosts
}

// moments lists when the machine may have changed in a period, from when it was first known.
// One that was known within a day of the period's start counts from the start.
func (m *machine) moments(since, until int64) (moments []int64) {
	for _, cards := range m.cards {
		moments = append(moments, cards.Since.Unix())
		if cards.Until != nil {
			moments = append(moments, cards.Until.Unix())
		}
	}
	for _, offer := range m.offers {
		moments = append(moments, offer.Since.Unix())
	}
	if m.work.Host != "" {
		moments = append(moments, m.work.FirstAt.Unix())
	}

	if len(moments) > 0 && slices.Min(moments) < since+int64(day.Seconds()) {
		moments = append(moments, since)
	}
	slices.Sort(moments)
	return slices.DeleteFunc(moments, func(at int64) bool { return at < since || at >= until })
}

// stepAt takes the machine to have been as it was first seen, and in service, before anything watched it.
func (m *machine) stepAt(k kind, at int64) step {
	s := step{at: at}
	seenAt := max(at, m.cards[0].Since.Unix())
	for _, cards := range m.cards {
		isThere := cards.Since.Unix() <= seenAt && (cards.Until == nil || seenAt < cards.Until.Unix())
		if isThere && k == (kind{cards.Model, cards.Parts}) {
			s.gpus += cards.GPUs
		}
	}

	s.offered = s.gpus
	if len(m.offers) == 0 {
		return s
	}
	offer := m.offers[0]
	offer.State = "up"
	for _, later := range m.offers {
		if later.Since.Unix() <= at {
			offer = later
		}
	}

	switch {
	case offer.State == "removed":
		s.gpus, s.offered = 0, 0
	case offer.State != "up":
		s.offered = 0
	case offer.GPUs != nil:
		s.offered = min(s.gpus, *offer.GPUs)
	}
	return s
}
