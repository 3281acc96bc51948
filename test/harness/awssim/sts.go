package awssim

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sts"
	ststypes "github.com/aws/aws-sdk-go-v2/service/sts/types"
)

var (
	roleARN     = regexp.MustCompile(`^arn:aws:iam::(\d{12}):role/(?:.*/)?([\w+=,.@-]+)$`)
	sessionName = regexp.MustCompile(`^[\w+=,.@-]{2,64}$`)
)

type session struct {
	arn     string
	expires time.Time
}

// RequireExternalID lets a role be assumed only with id. Other roles are open to all.
func (s *Sim) RequireExternalID(role, id string) {
	s.enter()
	defer s.leave()
	s.roles[role] = id
}

// UsePodIdentity gives an access key the transitive session tags that Pod Identity sets.
func (s *Sim) UsePodIdentity(accessKey string) {
	s.enter()
	defer s.leave()
	s.tagged[accessKey] = true
}

// ForbidTagSession takes sts:TagSession out of a role's trust policy.
func (s *Sim) ForbidTagSession(role string) {
	s.enter()
	defer s.leave()
	s.untaggable[role] = true
}

// authenticate returns the principal behind a signature.
func (s *Sim) authenticate(op *operation, by signer) (string, error) {
	assumed, isSession := s.sessions[by.accessKey]
	switch {
	case by.accessKey == "" && op.name != "AssumeRoleWithWebIdentity":
		return "", Denied(op.service)
	case by.region != s.opts.Region && op.service != STS:
		return "", refuse(http.StatusForbidden, "SignatureDoesNotMatch", "Credential should be scoped to the region %s.", s.opts.Region)
	case !isSession:
		return by.accessKey, nil
	case s.now.After(assumed.expires):
		return assumed.arn, refuse(http.StatusForbidden, "ExpiredToken", "The security token included in the request is expired.")
	default:
		return assumed.arn, nil
	}
}

func (r *request) assumeRole(in *sts.AssumeRoleInput) (*sts.AssumeRoleOutput, error) {
	r.need("AssumeRole", value(in.RoleArn))
	if id, ok := r.roles[value(in.RoleArn)]; ok && id != value(in.ExternalId) {
		return nil, refuse(http.StatusForbidden, "AccessDenied", "%s is not authorized to perform: sts:AssumeRole on resource: %s", r.Principal, value(in.RoleArn))
	}
	if r.tagged[r.Principal] {
		if r.need("TagSession", value(in.RoleArn)); r.untaggable[value(in.RoleArn)] {
			return nil, refuse(http.StatusForbidden, "AccessDenied", "%s is not authorized to perform: sts:TagSession on resource: %s", r.Principal, value(in.RoleArn))
		}
	}
	if strings.HasPrefix(r.Principal, "arn:") && value(in.DurationSeconds) > 3600 {
		return nil, badRequest("ValidationError", "A chained role's session lasts at most one hour.")
	}
	credentials, user, err := r.startSession(value(in.RoleArn), value(in.RoleSessionName), in.DurationSeconds)
	return &sts.AssumeRoleOutput{Credentials: credentials, AssumedRoleUser: user}, err
}

func (r *request) assumeRoleWithWebIdentity(in *sts.AssumeRoleWithWebIdentityInput) (*sts.AssumeRoleWithWebIdentityOutput, error) {
	if len(value(in.WebIdentityToken)) < 4 {
		return nil, badRequest("InvalidIdentityToken", "The web identity token is not valid.")
	}
	credentials, user, err := r.startSession(value(in.RoleArn), value(in.RoleSessionName), in.DurationSeconds)
	return &sts.AssumeRoleWithWebIdentityOutput{Credentials: credentials, AssumedRoleUser: user}, err
}

func (r *request) startSession(role, name string, seconds *int32) (*ststypes.Credentials, *ststypes.AssumedRoleUser, error) {
	parts, lifetime := roleARN.FindStringSubmatch(role), time.Duration(valueOr(seconds, 3600))*time.Second
	if parts == nil || !sessionName.MatchString(name) || lifetime < 15*time.Minute || lifetime > 12*time.Hour {
		return nil, nil, badRequest("ValidationError", "The role ARN, session name or duration is not valid.")
	}
	key := fmt.Sprintf("ASIA%016X", r.rand.Uint64())
	started := session{arn: "arn:aws:sts::" + parts[1] + ":assumed-role/" + parts[2] + "/" + name, expires: r.now.Add(lifetime)}
	r.sessions[key], r.tagged[started.arn] = started, r.tagged[r.Principal]
	credentials := &ststypes.Credentials{AccessKeyId: &key, SecretAccessKey: new(r.newUUID()), SessionToken: new(r.newUUID()), Expiration: &started.expires}
	return credentials, &ststypes.AssumedRoleUser{Arn: &started.arn, AssumedRoleId: new("AROA:" + name)}, nil
}

func (r *request) getCallerIdentity(*sts.GetCallerIdentityInput) (*sts.GetCallerIdentityOutput, error) {
	arn := r.Principal
	if !strings.HasPrefix(arn, "arn:") {
		arn = "arn:aws:iam::" + r.opts.Account + ":user/" + r.Principal
	}
	return &sts.GetCallerIdentityOutput{Account: new(strings.Split(arn, ":")[4]), Arn: &arn, UserId: new(r.Principal)}, nil
}
