package route53

// ConnectWith is Connect with another patience for a stuck fetch, and more options for the SDK.
var ConnectWith = connect
