package awssim

import (
	"cmp"
	"math/rand/v2"
	"time"
)

// Options configure a Sim. With the zero value, everything that AWS does in
// the background is over by the next call, and nothing fails by chance.
type Options struct {
	Seed uint64
	// Account and Region default to DefaultAccount and DefaultRegion.
	Account, Region string

	Durations  Durations
	Quotas     Quotas
	Behavior   Behavior
	Throttling Throttling

	// PageSize cuts every page short, as AWS is free to. Zero gives full pages.
	PageSize int
	// LaunchChance is the chance, before and after each call, that one group
	// launches an instance and reboots its others.
	LaunchChance float64
	// PartialFailureChance is the chance that one item of a batch deletion
	// fails inside a successful response.
	PartialFailureChance float64
	// RollsKeepSurge ends each successful roll with the maximum and desired sizes
	// still raised by its surge, as EKS does if an autoscaler acts at that moment.
	RollsKeepSurge bool
	// TagsInMetadata makes it the account's default to put an instance's tags in its metadata.
	TagsInMetadata bool
	// NoCallLog keeps Calls empty, for long runs.
	NoCallLog bool
}

// Durations say how long AWS takes.
type Durations struct {
	// Create is the time in CREATING. Instances launch halfway through.
	Create time.Duration
	// NodeRoll is the time to replace one node, and the least that a version update takes.
	NodeRoll time.Duration
	// Drain is how long a roll in an attached cluster waits for one node's pods. Zero is 15 minutes.
	Drain time.Duration
	// ConfigUpdate is the time until an update of the configuration takes effect.
	ConfigUpdate time.Duration
	// Delete is the time in DELETING before the instances shut down.
	Delete time.Duration
	// Boot and Shutdown are an instance's time in pending and in shutting-down.
	Boot, Shutdown time.Duration
	// Lag is the greatest age of what a read of EC2, EKS or Auto Scaling
	// returns. Each read draws its own, so a later one may see an earlier state.
	Lag time.Duration
}

// RealisticDurations are of the order that AWS takes, for use with a fake clock.
func RealisticDurations() Durations {
	return Durations{
		Create:       2 * time.Minute,
		NodeRoll:     3 * time.Minute,
		Drain:        15 * time.Minute,
		ConfigUpdate: 20 * time.Second,
		Delete:       3 * time.Minute,
		Boot:         20 * time.Second,
		Shutdown:     time.Minute,
		Lag:          5 * time.Second,
	}
}

// Quotas limit an account. Zero is AWS's default.
type Quotas struct {
	GroupsPerCluster, NodesPerGroup, Templates, VersionsPerTemplate int
}

// Throttling says when calls are refused for their rate.
type Throttling struct {
	// Rates allows each read action a burst of 100 and 20 a second, and each
	// write action 50 and 5. These are EC2's figures; EKS, Auto Scaling and SSM
	// get the same, and S3 and STS no limit.
	Rates bool
	// Chance throttles any call. Half of EKS's writes then get the 400 kind.
	Chance float64
}

// Behavior picks an alternative wherever it is not established what AWS does.
// Code that must be right on AWS must be right under all of them.
type Behavior struct {
	// FailureRepointsBack returns the Auto Scaling group to its previous
	// template version when an update fails.
	FailureRepointsBack bool
	// ReportsTargetDuringUpdate has DescribeNodegroup give the new version as
	// soon as an update starts.
	ReportsTargetDuringUpdate bool
	// ConfigUpdateStaysActive keeps a group out of UPDATING while its
	// configuration changes. It still takes no second update.
	ConfigUpdateStaysActive bool
	// DeleteCancelsUpdate lets an updating group be deleted.
	DeleteCancelsUpdate bool
	// DeletedSourceDegrades degrades a group whose template version is deleted.
	DeletedSourceDegrades bool
	// RepointDegrades degrades a group whose Auto Scaling group was repointed by hand.
	RepointDegrades bool
	// ProtectsVersionsInUse refuses to delete a version that a group reports.
	ProtectsVersionsInUse bool
	// InstancesNameSource puts the user's template in the aws:ec2launchtemplate
	// tags of instances, instead of EKS's copy.
	InstancesNameSource bool
	// AlwaysMixedInstances uses a MixedInstancesPolicy even for one type on demand.
	AlwaysMixedInstances bool
	// UnlimitedMergedUserData lets user data pass 16 KiB once EKS has added its own.
	UnlimitedMergedUserData bool
	// AllowsDowngrade accepts an older Kubernetes version or AMI release.
	AllowsDowngrade bool
	// LongTaintKeys allows 253 characters, instead of 63, in a key with a prefix.
	LongTaintKeys bool
	// IgnoresTokenMismatch replays a client token even if the parameters differ.
	IgnoresTokenMismatch bool
	// ForgetsFailedTokens lets the token of a failed update start another.
	ForgetsFailedTokens bool
	// MissingBucketForbidden answers 403, instead of 404, for a bucket that does not exist.
	MissingBucketForbidden bool
	// CopiesAtEveryUpdate makes a new version of EKS's copy even for a target that has one, so
	// that a revert replaces every node.
	CopiesAtEveryUpdate bool
	// NoVersionBetween lets an update go only to the group's Kubernetes version, or the cluster's.
	NoVersionBetween bool
	// HidesBlockScaleDown leaves a group's sizes as they were when EKS empties it before its capacity block ends.
	HidesBlockScaleDown bool
	// TokenLifetime is how long a client token is remembered. Zero is a day.
	TokenLifetime time.Duration
}

// RandomBehavior draws every alternative from seed.
func RandomBehavior(seed uint64) Behavior {
	r := rand.New(rand.NewPCG(seed, 1))
	coin := func() bool { return r.IntN(2) == 0 }
	lifetimes := [...]time.Duration{time.Minute, time.Hour, day, 365 * day}
	return Behavior{
		FailureRepointsBack:       coin(),
		ReportsTargetDuringUpdate: coin(),
		ConfigUpdateStaysActive:   coin(),
		DeleteCancelsUpdate:       coin(),
		DeletedSourceDegrades:     coin(),
		RepointDegrades:           coin(),
		ProtectsVersionsInUse:     coin(),
		InstancesNameSource:       coin(),
		AlwaysMixedInstances:      coin(),
		UnlimitedMergedUserData:   coin(),
		AllowsDowngrade:           coin(),
		LongTaintKeys:             coin(),
		IgnoresTokenMismatch:      coin(),
		ForgetsFailedTokens:       coin(),
		MissingBucketForbidden:    coin(),
		TokenLifetime:             lifetimes[r.IntN(len(lifetimes))],
		CopiesAtEveryUpdate:       coin(),
		NoVersionBetween:          coin(),
		HidesBlockScaleDown:       coin(),
	}
}

const day = 24 * time.Hour

func (o Options) withDefaults() Options {
	o.Account = cmp.Or(o.Account, DefaultAccount)
	o.Region = cmp.Or(o.Region, DefaultRegion)
	o.Quotas.GroupsPerCluster = cmp.Or(o.Quotas.GroupsPerCluster, 30)
	o.Quotas.NodesPerGroup = cmp.Or(o.Quotas.NodesPerGroup, 450)
	o.Quotas.Templates = cmp.Or(o.Quotas.Templates, 5000)
	o.Quotas.VersionsPerTemplate = cmp.Or(o.Quotas.VersionsPerTemplate, 10000)
	o.Behavior.TokenLifetime = cmp.Or(o.Behavior.TokenLifetime, day)
	o.Durations.Drain = cmp.Or(o.Durations.Drain, 15*time.Minute)
	return o
}

// Configure changes the options of a running Sim, for example to end its
// throttling. Seed, Account and Region must stay. change must not call s.
func (s *Sim) Configure(change func(*Options)) {
	s.enter()
	defer s.leave()
	change(&s.opts)
	s.opts = s.opts.withDefaults()
}
