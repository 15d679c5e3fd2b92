"""Turn an object in a hand that feels only its joints."""
