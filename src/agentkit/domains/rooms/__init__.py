"""Meeting rooms: calendars, availability search and bookings."""
