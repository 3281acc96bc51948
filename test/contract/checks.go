package contract

import "context"

// A check tries one assumption.
type check struct {
	name, assumption string
	// after names the check whose work this one uses.
	after string
	run   func(*suite, context.Context) error
}

// The checks that others build on.
const (
	access      = "Access"
	cluster     = "Cluster"
	images      = "Images"
	putObject   = "Objects/Put"
	newTemplate = "Templates/Create"
	newGroup    = "NodeGroups/Create"
	roll        = "NodeGroups/Roll"
)

// checks run in this order.
var checks = []check{
	{access, "The provider's role can be assumed, and can read the cluster", "", (*suite).access},
	{"Policy", "The role is refused what its policy leaves out", access, (*suite).policy},
	{cluster, "EKS and EC2 tell all that a node needs to join", access, (*suite).clusterFacts},
	{images, "SSM has the releases of EKS's images, and EC2 describes them", cluster, (*suite).images},

	{putObject, "A missing object reads as missing, and a conditional write spares one that exists", access, (*suite).putObject},
	{"Objects/Checksum", "S3 returns an object's SHA-256", putObject, (*suite).checksum},
	{"Objects/Listing", "A listing tells an object's upload as the object does", putObject, (*suite).objectListing},
	{"Objects/VersionOwner", "Each version of an object tells its owner", putObject, (*suite).versionOwner},
	{"Objects/WrongOwner", "S3 refuses a call that expects another owner of the bucket", putObject, (*suite).wrongOwner},
	{"Objects/Lifecycle", "No lifecycle rule of the bucket removes a current object", putObject, (*suite).lifecycle},

	{newTemplate, "A launch template's name is unique, and its versions read as written", access, (*suite).createTemplate},
	{"Templates/Tags", "A template's tags can be changed, and a listing by tag shows it", newTemplate, (*suite).tagTemplate},
	{"Templates/UserDataLimit", "User data may have 16 KiB, and no more", newTemplate, (*suite).userDataLimit},
	{"Templates/DeleteVersions", "Every version but the default can be deleted", newTemplate, (*suite).deleteVersions},
	{"Templates/Delete", "Deleting a template twice is harmless", newTemplate, (*suite).deleteTemplate},

	{newGroup, "A node with user data from S3 joins, and its group reads as written", images, (*suite).createGroup},
	{"NodeGroups/Console", "A console shows what the boot wrote to /dev/console", newGroup, (*suite).console},
	{"NodeGroups/AtRest", "modifiedAt stands still while nothing changes", newGroup, (*suite).atRest},
	{"NodeGroups/Configure", "Size, labels and taints change in place", newGroup, (*suite).configure},
	{"NodeGroups/Tags", "A node group's tags can be changed", newGroup, (*suite).tagGroup},
	{"NodeGroups/ScalingTags", "Its Auto Scaling group's tags can be changed, and a listing by cluster shows it", newGroup, (*suite).tagScalingGroup},
	{roll, "An update to another template version replaces the node", newGroup, (*suite).roll},
	{"NodeGroups/RollTarget", "An update names its template version", roll, (*suite).rollTarget},
	{"NodeGroups/RollTime", "modifiedAt moves with an update", roll, (*suite).rollTime},
	{"NodeGroups/Copy", "EKS's copy of a template is named eks-..., and keeps its instance tags", roll, (*suite).copy},
	{"NodeGroups/Shrink", "Terminating an instance with a decrement lowers the size, and EKS accepts that", roll, (*suite).shrink},
	{"NodeGroups/OlderVersion", "A group can be created only at the control plane's version", newGroup, (*suite).olderVersion},
	{"NodeGroups/Repoint", "An update to the version that a group reports repoints its Auto Scaling group", "", unchecked("it needs a roll that fails")},
	{"NodeGroups/WindowsConsole", "A console shows what Windows wrote to COM1", "", unchecked("it needs a Windows node")},

	{"Instances/Console", "The console of an unknown instance is not found, or is refused", access, (*suite).absentConsole},
	{"Instances/Remove", "Terminating an unknown instance is a ValidationError, or is refused", access, (*suite).absentInstance},
	{"Lag", "Reads trail writes by less than --settle", newTemplate, (*suite).lagIsShort},
	{"Teardown", "The provider can delete all that it made", access, (*suite).teardown},
}

// A skip is the reason that an assumption was not tried.
type skip string

func (s skip) Error() string { return string(s) }

func unchecked(reason skip) func(*suite, context.Context) error {
	return func(*suite, context.Context) error { return reason }
}
